"""CPU launchers: short passes that release the GIL and prefetch ahead."""
