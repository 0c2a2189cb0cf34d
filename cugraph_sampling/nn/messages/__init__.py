"""Message passing on torch's operators. It may import `function`, `graphs`, `engine` and `core`."""
