"""How claims are decided."""
