"""The Vercel AI SDK's UI message stream, which `useChat` reads. The stored history is the truth."""
