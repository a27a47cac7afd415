/** Built-in backends, which do their I/O off the main thread. Each fits an existing port. */

export {};
