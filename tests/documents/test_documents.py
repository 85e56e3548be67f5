import json
import unicodedata

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import natmal
from natmal import Documents
from natmal.documents import embedding_files, ngram_index
from natmal.documents.encoded_texts import EncodedTexts
from natmal.documents.text_terms import blank_buckets
from natmal.errors import ArgumentError, FormatError, InputError, NatmalError, WrongModelError
from natmal.formats import container
from natmal.kernels.search.ranking import keep_best
from natmal.text import Auto, Mecab

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@pytest.fixture(scope="module")
def documents(reviews):
    return Documents(reviews)


# Search


def test_overlaps_follow_their_formula(reviews, monkeypatch):
    def terms(text):
        return set(index.terms.batches(EncodedTexts([text]), 1)[0].features.tolist()) - set(blank_buckets().tolist())

    def weight(some):
        return sum(np.log((len(sets) + 1) / (sum(term in each for each in sets) + 0.5)) for term in some)

    monkeypatch.setattr(ngram_index, "_TEXTS_WORTH_THREADS", 0)
    index = ngram_index.NgramIndex.of(EncodedTexts(reviews[:41]), Auto(), 2)
    sets, query = [terms(text) for text in reviews[:41]], "배우 연기가 뷁스럽다"
    expected = [weight(terms(query) & each) / weight(terms(query)) ** 0.72 / weight(each) ** 0.28 for each in sets]
    for on_threads in (False, True):
        assert index.overlaps(index.features_of(EncodedTexts([query]), 1)[0], on_threads) == pytest.approx(
            expected, abs=1e-5
        )


@pytest.mark.parametrize("top", [1, 2, 7, 500])
@pytest.mark.parametrize("size", [1, 13, 64])
def test_pruning_misses_none_of_the_best(top, size):
    rng = np.random.default_rng(top)
    overlaps, vectors = rng.random(500, np.float32) ** 4, rng.standard_normal((500, size), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    query = 0.2 * vectors[0]
    rows = np.empty(top + 1, np.int64)
    found = keep_best(overlaps, vectors, query, 0.2001, np.empty(top + 1), rows, np.zeros(1, np.float32))
    exact = overlaps + vectors @ query
    assert set(rows[:found]) == {row for row in np.argsort(-exact)[:top] if exact[row] > 0}


def test_a_text_finds_itself_first(documents, reviews):
    found = documents.search_batch(reviews, top=3)
    assert [hits[0].row for hits in found] == list(range(len(reviews)))
    assert [hits[0].score for hits in found] == pytest.approx([1] * len(reviews), abs=1e-4)
    assert all(1 >= hits[0].score >= hits[1].score >= hits[2].score > 0 for hits in found)
    assert found[::20] == [documents.search(text, 3) for text in reviews[::20]]


@pytest.mark.parametrize(
    ("query", "row"),
    [("느린 배송", 0), ("선멍한 화먼", 1), ("REFUND", 3), (unicodedata.normalize("NFD", "화면"), 1), ("😀", 4)],
)
def test_search_sees_through_inflection_typos_and_case(query, row):
    texts = ["배송이 너무 느려요", "화면이 선명해요", None, "I want a refund\nnow\0", "😀\ud800"]
    assert Documents(texts).search(query)[0].row == row


@pytest.mark.parametrize(("tokenizer", "dotted"), [("auto", "교통ㆍ복지ㆍ환경"), ("mecab", "교통·복지·환경")])
def test_full_width_forms_html_and_middle_dots_do_not_hide_a_text(tokenizer, dotted):
    texts = [
        "복도 청소",
        dotted,
        "ＩＰＨＯＮＥ １５",
        "<span>환불&nbsp;요청</span>",
        "010-2345-6789",
        "010-9871-1234",
    ]
    found = Documents(texts, tokenizer=tokenizer).search_batch(["복지", "iphone 15", "환불 요청", "span", texts[5]], 1)
    assert [hits[0].text for hits in (*found[:3], found[4])] == [*texts[1:4], texts[5]]
    assert found[1][0].score > 0.9 and found[2][0].score == pytest.approx(1)
    assert all(hit.row != 3 for hit in found[3])


@pytest.mark.parametrize("tokenizer", [Mecab(user_words=["배송지연보상"]), "whitespace", "syllable", str.split])
def test_the_tokenizer_is_saved_and_used(tokenizer, tmp_path):
    documents = Documents(["배송지연보상 문의", "배송지연보상 언제", "화면 불량"], tokenizer=tokenizer)
    documents.save(tmp_path / "index")
    loaded = natmal.load(tmp_path / "index", tokenizer=tokenizer if tokenizer is str.split else None)
    assert loaded.tokenizer == documents.tokenizer
    assert loaded.search("배송지연보상 화면") == documents.search("배송지연보상 화면")
    assert loaded.keywords()[0].word == ("배" if tokenizer == "syllable" else "배송지연보상")


def test_a_changed_index_has_the_ngrams_of_a_fresh_one(reviews, tmp_path):
    documents = Documents(reviews[:100], keep={"id": range(100), "length": map(len, reviews[:100])})
    documents.add(reviews[100:120], keep={"id": [5.0, *range(101, 120)], "length": map(len, reviews[100:120])})
    documents.remove(["7", 110]).save(tmp_path / "index")
    loaded = natmal.load(tmp_path / "index")
    assert loaded.texts == [text for row, text in enumerate(reviews[:120]) if row not in (5, 7, 110)]
    changed, fresh = (each.to_record().part("index").arrays for each in (loaded, Documents(loaded.texts)))
    assert all(np.allclose(changed[name], fresh[name]) for name in fresh)
    assert np.allclose(loaded.embeddings, loaded.embed(loaded.texts), atol=1e-6)
    assert loaded.search(reviews[100])[0].columns == {"id": 5, "length": len(reviews[100])}
    with pytest.raises(InputError, match="No row has the id 7"):
        loaded.remove([7])
    with pytest.raises(InputError, match="columns that the index keeps"):
        loaded.add(["새 글"], keep={"id": [1]})


def test_ties_go_to_the_earlier_row_and_nothing_in_common_is_no_hit():
    documents = Documents(["다른 글", *["같은 말"] * 9, ""])
    assert [hit.row for hit in documents.search("같은 말", 4)] == [1, 2, 3, 4]
    assert documents.search_batch(["", " \n", "xyz"]) == [[], [], []]
    assert documents.search_batch([]) == []


def test_given_vectors_find_other_words_and_are_saved(tmp_path):
    wv = natmal.KeyedVectors(2)
    wv.add_vectors(["cat", "kitten", "bus"], [[1, 0], [1, 0.1], [0, 1]])
    Documents(["bus", "cat"], vectors=wv).save(tmp_path / "index")
    assert [hit.text for hit in natmal.load(tmp_path / "index").search("kitten")] == ["cat"]
    with pytest.raises(InputError, match="none of these texts' words"):
        Documents(["고양이"], vectors=wv).search("cat")


def test_an_encoder_finds_another_language(tmp_path):
    pytest.importorskip("sentence_transformers")
    try:
        documents = Documents(["the dog barks", "pizza with cheese", "it rains", ""], encoder=ENCODER)
    except NatmalError as error:
        pytest.skip(f"the encoder cannot be had: {error}")
    documents.save(tmp_path / "index")
    found = natmal.load(tmp_path / "index").search_batch(["비가 온다", "강아지가 짖는다", ""], 1)
    assert [[hit.row for hit in hits] for hits in found] == [[2], [0], []]


# Inputs and files


@pytest.mark.parametrize(
    "texts", [["하나"], [""], ["", " ", None], ["같은 글"] * 40, ["가", "나"], ["!", "?", "a", "b"]]
)
def test_tiny_blank_and_identical_texts(texts, tmp_path):
    Documents(texts).save(tmp_path / "index")
    documents = natmal.load(tmp_path / "index")
    topics = documents.topics()
    assert (
        sum(topic.size for topic in [*topics, topics.unassigned]) + topics.blank
        == len(topics.labels)
        == len(documents.embeddings)
        == len(texts)
    )
    assert np.isfinite(documents.embeddings).all()
    assert [hit.row for hit in documents.search(texts[0], 1)] == ([0] if texts[0] else [])
    assert topics.assign([]).tolist() == []
    topics.save(tmp_path / "topics")
    assert natmal.load(tmp_path / "topics").assign(texts).tolist() == topics.labels.tolist()
    assert documents.keywords() == []


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Documents([]), InputError, "no texts"),
        (lambda: Documents(["a", 3]), InputError, "Row 1"),
        (lambda: Documents(pd.DataFrame({"review": ["a"]})), ArgumentError, "whole table"),
        (lambda: Documents(["a"], seed=-1), InputError, "seed"),
        (lambda: Documents(["a"], vectors=[1]), WrongModelError, "word vectors"),
        (lambda: Documents(["a"]).search(["a"]), ArgumentError, "search_batch"),
        (lambda: Documents(["a"]).search_batch("a"), ArgumentError, "must be a list"),
        (lambda: Documents(["a"]).search("a", 0), InputError, "top"),
        (lambda: Documents(["a"]).topics(2), InputError, "from 1 to 1"),
        (lambda: Documents(["a"] * 9).topics(2), InputError, "only 1 of the texts"),
        (lambda: Documents(["a"]).duplicates(float("nan")), InputError, "similarity"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("name", ["index.rows", "index.starts", "index.scales", "embeddings", "space.encoder0.table"])
def test_a_damaged_index_is_refused_before_a_kernel_reads_it(documents, name, tmp_path):
    record = documents.to_record()
    array = record.arrays[name]
    record.arrays[name] = array + 1000 if array.dtype.kind == "i" else array[:-1]
    container.save(tmp_path / "index", record)
    with pytest.raises(FormatError, match="damaged"):
        natmal.load(tmp_path / "index")


@pytest.fixture
def table(write):
    rows = "id,comment\n007,배송이 너무 느려요\n008,\n009,화면이 선명해요\n010,배송이 너무느려요!\n"
    return write("comments.csv", rows, "cp949")


def test_index_and_search_commands(run, table, tmp_path):
    run("index", table, "-o", tmp_path / "index")
    hits = json.loads(run("search", tmp_path / "index", "선명한", "화면", "--json"))
    assert hits == [hit._asdict() for hit in Documents(table).search("선명한 화면")]
    assert hits[0]["row"] == 2
    assert "화면이 선명해요" in run("search", tmp_path / "index", "화면", "-n", 1)
    assert run("topics", tmp_path / "index", "-n", 2) == run("topics", table, "-n", 2)
    with pytest.raises(InputError, match="an index already"):
        run("topics", tmp_path / "index", "--seed", 2)


def test_an_index_answers_with_its_columns_and_can_be_changed(run, write, tmp_path):
    def answers(query, *options):
        return [hit["columns"] for hit in json.loads(run("search", index, query, "--json", "-n", 1, *options))]

    index, header = tmp_path / "faq", "id,제목,본문,답변\n"
    faq = write("faq.csv", f"{header}007,배송,언제 오나요,내일\n008,환불,돈을 돌려주세요,사흘 뒤\n")
    run("index", faq, "--text-column", "제목", "--text-column", "본문", "--keep", "id", "--keep", "답변", "-o", index)
    assert answers("배송") == answers("언제") == [{"id": "007", "답변": "내일"}]
    assert "사흘 뒤" in run("search", index, "환불")
    assert answers("오늘 날씨 알려 주세요") and not answers("오늘 날씨 알려 주세요", "--min-score", 0.4)

    run(
        "index",
        write("new.csv", f"{header}007,배송,언제 오나요,모레\n009,교환,색이 달라요,가능\n"),
        "--update",
        "-o",
        index,
    )
    run("index", "--remove", "008", "-o", index)
    assert natmal.load(index).kept_columns == {"id": ["007", "009"], "답변": ["모레", "가능"]}
    assert answers("교환") == [{"id": "009", "답변": "가능"}]


def test_topics_and_duplicates_commands_keep_every_row_and_column(run, table, tmp_path):
    printed = json.loads(run("topics", table, "-n", 2, "-o", tmp_path / "topics.csv", "--json"))
    written = pd.read_csv(tmp_path / "topics.csv", dtype={"id": str})
    assert written.id.tolist() == ["007", "008", "009", "010"]
    assert written.topic[0] == written.topic[3] != written.topic[2]
    assert [topic["size"] for topic in printed] == written.topic.value_counts().tolist() == [2, 1]
    assert written.topic.isna().tolist() == [False, True, False, False]
    lines = run("duplicates", "-", "--json", input=table.read_bytes()).splitlines()
    assert [json.loads(line)["group"] for line in lines] == [0, 1, 2, 0]


@pytest.mark.parametrize("command", ["index", "keywords", "topics", "duplicates"])
def test_the_input_is_never_overwritten(run, command, table):
    with pytest.raises(InputError, match="also an input"):
        run(command, table, "-o", table)


@pytest.mark.parametrize("is_index", [False, True])
def test_embed_command(run, is_index, documents, reviews, sample_file, tmp_path, monkeypatch):
    monkeypatch.setattr(embedding_files, "_ROWS_AT_A_TIME", 50)
    model = documents if is_index else natmal.Word2Vec(reviews, tokenizer="auto", vector_size=8).wv
    model.save(tmp_path / "model")
    for name in ("out.npy", "out.parquet"):
        run("embed", tmp_path / "model", sample_file, "-o", tmp_path / name)
    written = pq.read_table(tmp_path / "out.parquet")
    assert written["text"].to_pylist() == reviews
    assert np.allclose(written["embedding"].to_pylist(), model.embed(reviews), atol=1e-6)
    assert np.allclose(np.load(tmp_path / "out.npy"), model.embed(reviews), atol=1e-6)
    with pytest.raises(InputError, match="neither"):
        run("embed", tmp_path / "model", sample_file, "-o", tmp_path / "out.csv")


def test_a_dotted_name_reaches_a_nested_column(tmp_path):
    lines = ['{"text": "배송이 느려요", "user": {"region": "서울"}}', '{"text": "화면이 선명해요", "user": {}}']
    (tmp_path / "rows.jsonl").write_text("\n".join(lines), encoding="utf-8")
    documents = natmal.Documents(tmp_path / "rows.jsonl", keep=["user.region"])
    assert documents.kept_columns == {"user.region": ["서울", None]}
