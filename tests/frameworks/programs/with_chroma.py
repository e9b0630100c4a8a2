import os
from pathlib import Path

import chromadb
from chromadb.utils.embedding_functions import OpenAIEmbeddingFunction

embed = OpenAIEmbeddingFunction(api_key_env_var="OPENAI_API_KEY", api_base=os.environ["OPENAI_API_BASE"])
notes = chromadb.PersistentClient("store").get_or_create_collection("notes", embedding_function=embed)
paths = sorted(Path("data").iterdir())
notes.upsert(ids=[path.name for path in paths], documents=[path.read_text() for path in paths])


def run(question):
    return notes.query(query_texts=[f"Answer briefly. {question}"], n_results=2)
