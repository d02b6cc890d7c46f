"""Why a model gave its answers: attributions for one text, and summaries of many."""
