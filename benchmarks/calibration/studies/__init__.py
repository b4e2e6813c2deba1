"""One study to a file; the package above says what each must define."""
