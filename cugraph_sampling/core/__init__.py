"""What every other package needs: errors, checks of arguments and ids, schemas, devices, memory,
threads, random keys and times.

Nothing here knows what a graph is, and it imports no other package of ours.
"""
