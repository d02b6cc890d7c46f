"""Why a model gave its answer, and what went on inside it."""
