"""The data as given: tables, columns, cells and rows, and their accidents."""
