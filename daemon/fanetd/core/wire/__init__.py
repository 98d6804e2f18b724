"""The bytes that nodes exchange. docs/wire-format.md describes them."""
