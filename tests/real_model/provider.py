"""The model that these tests use: Mistral's API if MISTRAL_API_KEY is set, and else a model in Ollama."""

import os

KEY = os.environ.get("MISTRAL_API_KEY", "")
MODEL = os.environ.get("NINEFOLD_TEST_MODEL") or ("mistral-small-2603" if KEY else "smollm3-tools")
URL = os.environ.get("NINEFOLD_TEST_MODEL_URL", "http://127.0.0.1:11434/v1")
PROVIDER = 'api_key_env = "MISTRAL_API_KEY"' if KEY else f'kind = "openai"\nbase_url = "{URL}"\ntimeout = 300'
