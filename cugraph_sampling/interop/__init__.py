"""Other libraries' graphs and interfaces. Each library is imported only where it is used."""
