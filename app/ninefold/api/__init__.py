"""HTTP only: routes, schemas, problem documents and event streams. Holds no rule about runs."""
