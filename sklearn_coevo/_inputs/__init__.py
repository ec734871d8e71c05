"""From whatever the user passes to finite features, distinct rows and weights."""
