"""`make soak`: mixed requests through the local stack while things go wrong, then an audit of every one."""
