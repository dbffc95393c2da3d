"""The repeatable scheduler, whose result does not depend on the number of threads or machines.

The vocabulary is divided into parts, and a round's pairs into blocks by the parts of their two words. Blocks that share
no part are trained at the same time. With --mpi, each process holds some of the parts. docs/repeatable.md has more.
"""
