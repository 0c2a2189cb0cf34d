"""DGL's layers, with its arguments and `state_dict` keys. They may import `messages`."""
