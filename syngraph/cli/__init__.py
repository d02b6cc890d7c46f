"""The commands: options in, one library call, result out.

Each imports what is heavy inside its own body, so that ``--help`` answers at once.
"""
