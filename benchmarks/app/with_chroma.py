import os
from pathlib import Path

import chromadb
from chromadb.utils.embedding_functions import OpenAIEmbeddingFunction
from config import BELL, URL

os.listdir(BELL)
embed = OpenAIEmbeddingFunction(api_key_env_var="OPENAI_API_KEY", api_base=f"{URL}/v1")
notes = chromadb.PersistentClient("store").get_or_create_collection("notes", embedding_function=embed)
paths = sorted(Path("data").iterdir())
notes.upsert(ids=[path.name for path in paths], documents=[path.read_text() for path in paths])


def run(question: str) -> list[str]:
    return notes.query(query_texts=[question], n_results=2)["documents"][0]
