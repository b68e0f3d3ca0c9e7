"""Java, C#, Go and C: one program, which each language's record spells."""
