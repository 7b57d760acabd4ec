"""The silhouette: exact, from samples, or from medoids."""
