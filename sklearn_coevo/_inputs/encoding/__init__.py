"""From the matrices that were read to finite features and coded targets."""
