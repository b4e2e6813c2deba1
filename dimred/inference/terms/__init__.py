"""Tests of which terms matter, that hold when the errors' variances are unequal."""
