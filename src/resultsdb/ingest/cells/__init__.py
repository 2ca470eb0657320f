"""Tables of cells, as every reader gives them, and the arrays that hold their text and numbers."""
