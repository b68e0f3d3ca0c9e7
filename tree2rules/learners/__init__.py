"""ID3, C4.5 and CART as small policies over one grower; pruning; and the compact rule list."""
