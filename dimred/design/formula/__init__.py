"""The formula language: its syntax, expressions, factors and terms."""
