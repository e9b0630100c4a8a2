import os

from config import BELL, URL
from llama_index.core import Settings, SimpleDirectoryReader, VectorStoreIndex
from llama_index.embeddings.openai import OpenAIEmbedding
from llama_index.llms.openai import OpenAI

os.listdir(BELL)
Settings.llm = OpenAI(model="gpt-4o-mini", api_base=f"{URL}/v1")
Settings.embed_model = OpenAIEmbedding(api_base=f"{URL}/v1")
# Without the files' paths, which would make the answers depend on the project's folder.
documents = SimpleDirectoryReader("data", file_metadata=lambda path: {}).load_data()
engine = VectorStoreIndex.from_documents(documents).as_query_engine()


def run(question: str) -> str:
    return str(engine.query(question))
