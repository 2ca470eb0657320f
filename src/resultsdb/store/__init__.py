"""Tables, views, and the only code that knows which engine it is on."""
