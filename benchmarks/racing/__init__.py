"""The harness of a race: its tasks, a process for each system, their turns and their results."""
