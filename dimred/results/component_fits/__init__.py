"""The results of PCR, PLSR and SPCR, and the reports on their tuning and tests."""
