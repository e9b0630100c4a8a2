"""The judge and the embeddings against real models, through the real command."""

import json
import shutil
import tomllib

import pytest
from models.llama_server import serving
from support.project import REPOSITORY
from support.server import free_port
from support.wiki_pages import CONFIG, write_outputs, write_pages

import evalkit

pytestmark = pytest.mark.models
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
WIKI_SETTINGS = tomllib.loads((REPOSITORY / "evalkit.toml").read_text(encoding="utf-8"))["suites"]["wiki"]
OUTPUTS = "--outputs", "outputs.json"
SHOP = {"document": "The shop opens at 9 am and sells bread.", "question": "When does the shop open?"}
NAMES_A_TIME = "judge:The answer names a time of day."
# A model this small needs examples.
GROUNDED_PROMPT = """\
Decide whether a text supports a claim. Score 1 if it does and 0 if it does not.

Text: The train leaves from platform 4.
Claim: The train leaves from platform 4.
{"score": 1, "reason": "The text names platform 4."}

Text: Anna has a black cat.
Claim: Tickets cost 20 dollars.
{"score": 0, "reason": "The text says nothing about tickets."}

Text: The lake is cold and deep.
Claim: The hotel has 80 rooms.
{"score": 0, "reason": "The text says nothing about a hotel."}

Text: Tom plays the piano and likes tea.
Claim: Tom plays the piano.
{"score": 1, "reason": "The text says that Tom plays the piano."}

Text: {context}
Claim: {output}
"""


@pytest.fixture(scope="module")
def llama():
    # Few threads: on a busy machine, llama.cpp's threads spend their time waiting for each other.
    with serving(free_port(), "--threads", "1", "--embeddings", "--pooling", "last") as url:
        yield url


def judged(project, **config):
    project.write(CONFIG, json.dumps({"verified": True, **config}))
    project.evalkit("judge", *OUTPUTS)
    return {row["id"]: row for row in json.loads(project.evalkit("wiki", *OUTPUTS, "--json").stdout)}


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_real_judge_tells_an_answer_from_none(project, llama, provider):
    golden = {"rubric": "The answer says that replay works offline."}
    write_pages(project, right=golden, wrong=golden)
    write_outputs(project, right="Replay works offline, from its cassettes.", wrong="I do not know.")
    rows = judged(project, judge=WIKI_SETTINGS["judge"] | {"provider": provider, "base_url": f"{llama}/v1"})
    assert (rows["right"]["pass"], rows["wrong"]["pass"]) == (True, False)
    assert rows["right"]["decided_by"] == "tier3-judge"


def test_a_real_judge_decides_a_rubric_and_whether_a_real_answer_is_grounded(project, llama):
    project.pipeline(
        f"""
        from openai import OpenAI

        def run(document, question, slip=None):
            prompt = f"{{document}}\\n\\nAnswer in one sentence: {{question}}"
            reply = OpenAI(base_url="{llama}/v1", api_key="none").chat.completions.create(
                model="m", messages=[{{"role": "user", "content": prompt}}], temperature=0, max_tokens=30
            )
            return slip or reply.choices[0].message.content
        """,
        [
            {"id": "right", "input": SHOP, "asserts": ["contains:9", NAMES_A_TIME, "grounded"]},
            {"id": "made-up", "input": SHOP | {"slip": "Parking costs 5 euros."}, "asserts": ["grounded"]},
            {"id": "none", "input": SHOP | {"slip": "I do not know."}, "asserts": [NAMES_A_TIME]},
        ],
    )
    judge = WIKI_SETTINGS["judge"] | {"base_url": f"{llama}/v1", "grounded_prompt": GROUNDED_PROMPT}
    judge |= {"concurrency": 1, "timeout": 600}  # the server answers one at a time, and slowly under load
    table = "".join(f"{name} = {json.dumps(value)}\n" for name, value in judge.items())
    project.write("evalkit.toml", f"{project.read('evalkit.toml')}verified = true\n[suites.s.judge]\n{table}")
    project.evalkit("record", "--jobs", "1")
    project.write("labels.csv", "case,label\nright,pass\nmade-up,fail\nnone,fail\n")
    assert evalkit.judge(root=project.root)[0].errors == {}
    statuses = {name: case["status"] for name, case in project.cases("replay").items()}
    # A model this small takes the made-up claim for grounded, and the agreement must show that.
    assert statuses == {"right": "pass", "made-up": "pass", "none": "fail"}
    report = project.evalkit("judge", "--agreement", "labels.csv").stdout
    assert "made-up (line 3): you fail it, the judge passes it" in report
    assert "too few labels" in report

    project.edit("evalkit.toml", "verified = true\n", "")
    project.evalkit("accept")
    assert "which counts once verified is true" in project.evalkit("check", status=2).stdout


def test_a_prompt_past_a_real_server_s_window_gets_no_score(project, llama):
    write_pages(project, long={"expected": "The cat sleeps."})
    write_outputs(project, long="The cat sleeps. " * 700)
    project.write(CONFIG, json.dumps({"judge": WIKI_SETTINGS["judge"] | {"base_url": f"{llama}/v1"}}))
    assert "is never cut" in project.evalkit("judge", *OUTPUTS, status=1).stderr


def test_embeddings_from_a_real_endpoint(project, llama):
    write_pages(project, same={"expected": "The cat sleeps."}, other={"expected": "The cat sleeps."})
    write_outputs(project, same="The cat sleeps.", other="SELECT price FROM stock")
    rows = judged(project, embedding={"backend": "smol", "base_url": f"{llama}/v1"})
    assert rows["same"]["score"] == pytest.approx(1, abs=1e-3)
    assert rows["other"]["score"] < 0.99


def test_minilm_scores_meaning_and_reads_long_outputs_to_their_end(project):
    from sentence_transformers import SentenceTransformer

    expected, reworded = "A man is playing a guitar.", "A guy plays the guitar."
    long = f"{expected} " * 60
    write_pages(
        project, reworded={"expected": expected}, other={"expected": expected}, tail={"expected": long}
    )
    write_outputs(
        project, reworded=reworded, other="Taxes are due in April.", tail=long + "Pay your tax. " * 300
    )
    rows = judged(project, embedding={"backend": MINILM})
    assert [rows[name]["pass"] for name in ("reworded", "other", "tail")] == [True, False, False]
    model = SentenceTransformer(MINILM)
    reference = float(model.similarity(model.encode(reworded), model.encode(expected)))
    assert rows["reworded"]["score"] == pytest.approx(reference, abs=1e-4)


def test_this_repository_s_stored_verdicts_can_be_made_again(project, llama):
    shutil.copytree(REPOSITORY / "goldens" / "wiki", project.root / "goldens" / "wiki")
    shutil.copy(REPOSITORY / "evalkit.toml", project.root)
    project.edit("evalkit.toml", WIKI_SETTINGS["judge"]["base_url"], f"{llama}/v1")

    def scores():
        verdicts = json.loads(project.read("goldens/wiki/verdicts.json"))["verdicts"]
        return {(verdict["case"], verdict["tier"]): verdict["score"] for verdict in verdicts.values()}

    committed = scores()
    (project.root / "goldens/wiki/verdicts.json").unlink()
    project.evalkit("judge", "wiki")
    assert scores() == pytest.approx(committed, abs=1e-3)
