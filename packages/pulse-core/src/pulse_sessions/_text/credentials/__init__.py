"""The rules that find the credentials in one text."""
