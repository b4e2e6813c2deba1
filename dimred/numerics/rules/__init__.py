"""The rules that turn cross-products into components."""
