/* The statements of a scene that build its root folder. */
#ifndef TESTS_DISCOVER_TREE_H
#define TESTS_DISCOVER_TREE_H

/* Makes an empty root and returns its path. */
const char *tree_create(void);
void tree_destroy(void);

/* `words` is padded with "" to at least five, and ends with NULL. Returns false for a statement
 * that it does not know. */
bool tree_build(char **words);

#endif
