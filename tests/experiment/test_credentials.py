"""What is masked, what is kept, and what a mask gives away."""

import json
import random
import re
import string
import uuid

import pytest

from resultsdb.experiment.credentials import all_masked, masked
from support.credentials import FORMS, SECRET


def blanked(text, name=""):
    return re.sub(r"masked-[\da-f]+", "#", masked(text, name))


@pytest.mark.parametrize("name", ["run_id", "session_id", "note"])
def test_a_column_is_masked_as_its_cells_would_be(name):
    for texts in (["run-1", "hf_" + "aB3" * 10], ["run-1", f"password={SECRET}"]):
        assert all_masked(texts, name) == [masked(text, name) for text in texts]


@pytest.mark.parametrize("form", FORMS)
def test_a_credential_goes_and_its_mask_tells_it_from_another(form):
    assert blanked(form.replace("#", SECRET)).replace("u:", "") == form.replace("u:", "")
    one, other = (masked(form.replace("#", secret)) for secret in (SECRET, "hunter3"))
    assert one != other
    assert masked(one) == one


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ('{"password": "a \\"b\\", c}", "C": 1}', '{"password": "#", "C": 1}'),
        ('{"password":123456,"C":1}', '{"password":"#","C":1}'),
        ('{"credentials": {"u": "me", "p": ["a}b"]}, "C": 1}', '{"credentials": "#", "C": 1}'),
        ('{"headers": {"X-Mine": "abcd"}}', '{"headers": "#"}'),
        ('"{\\"token\\": \\"abcd\\"}"', '"{\\"token\\": \\"#\\"}"'),
        ('{"api_key": "cut sho', '{"api_key": "#" sho'),
        ("Client(auth=('me', 'abcd'), retries=3)", "Client(auth=#, retries=3)"),
        ("Client(api_key=SecretStr('abcd'))", "Client(api_key=#)"),
        ("pretrained=m,token=abcd,dtype=half", "pretrained=m,token=#,dtype=half"),
        ("Server=db;Pwd=a,b(c!;Port=1", "Server=db;Pwd=#;Port=1"),
        ("host=db password='a b' user=me", "host=db password='#' user=me"),
        ("db:\n  password: abcd\n  port: 1", "db:\n  password: #\n  port: 1"),
        ("PGPASSWORD=abcd run --hf-token abcd --lr 1", "PGPASSWORD=# run --hf-token # --lr 1"),
        ("['run', '--api-key', 'abcd']", "['run', '--api-key', '#']"),
        ("Authorization: Basic dTpw", "Authorization: Basic #"),
        ("postgresql://me:a/b@c@db:5432/x", "postgresql://#@db:5432/x"),
        ("cannot reach me:abcd@db.example", "cannot reach #@db.example"),
        ("with url: /v1/chat?code=abcd&n=1 (Timeout)", "with url: /v1/chat?code=#&n=1 (Timeout)"),
        ("Incorrect API key provided: sk-proj-Ab12.", "Incorrect API key provided: #."),
        ("wrong password 'abcd' for me", "wrong password '#' for me"),
    ],
)
def test_only_the_credential_goes(text, left):
    assert blanked(text) == left


@pytest.mark.parametrize(
    "text",
    [
        '{"max_tokens": 4096, "tokenizer": "gpt2", "token_limit": 50000, "eos_token": "</s>"}',
        '{"use_auth_token": true, "api_key": null, "key": 42, "author": "me", "keys": ["a"]}',
        '{"commit": "3f2a9c1d8be41d07aa53c0de99f1e2b4c6d8a0f1", "lr": 1.2345678901234567e-05}',
        "think_end_token=</think>,add_bos_token=True,revision=3f2a9c1d8be41d07aa53c0de99f1e2b4",
        "meta-llama/Meta-Llama-3.1-8B-Instruct-Q4_K_M EfficientNetV2B0 resnext101_32x8d",
        "HistGradientBoostingClassifier(max_iter=100) <function f_classif at 0x7f3a2b1c9d00>",
        "https://api.example.org:8000/v1/models/m@main metric:recall@10 2027-01-02T17-08-45",
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB (GPU 0; 7.79 GiB)",
        "RuntimeError: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`",
        "KeyError: 'api_key'",
        "Qwen2.5-72B-Instruct-GPTQ-Int4 hf_T5_large hf:gpt2@main nnUNetTrainerV2__nnUNetPlansv2.1",
        "L12H768A12E4 bs32lr1e4wd01ep100 config_3f2a9c1d8be41d07 histgradientboostingclassifier__C",
        "mlruns/1/3f2a9c1d8be41d07aa53c0de99f1e2b4 snapshots/607a30d783dfa663caf39e06633721c8",
        "key=euclidean monitor_key=val_loss d_key=1024 image_token=<image> band_pass=1-40 sig=1.5",
        "trees.J48 '-C 0.25 -M 2' -217733168393644444",
        "NoCredentialsError: Unable to locate credentials",
        'FATAL: password authentication failed for user "me"',
        "Missing key(s) in state_dict: fc.weight. Token indices sequence length is too long",
        'File "/opt/lib/python3.12/site-packages/sklearn/base.py", line 1473, in wrapper',
    ],
)
def test_settings_and_messages_stay_as_they_are(text):
    assert masked(text) == text


def test_a_name_decides_what_a_shape_cannot():
    digits = "3f2a9c1d8be41d07aa53c0de99f1e2b4c6d8a0f1"
    for name in "git_sha", "commit", "mlflow.runId", "dataset_revision":
        assert masked(digits, name) == digits
    assert blanked(digits, "wandb") == "#"
    for name in "param_clf__api_key", "accessToken", "AWS_ACCESS_KEY_ID", "db.passwd", "pw2":
        assert blanked("plain words", name) == "#"


def test_random_keys_are_masked_under_any_name():
    draw = random.Random(0)
    alphabets = string.ascii_letters + string.digits, string.ascii_lowercase + string.digits
    keys = ["".join(draw.choices(letters, k=32)) for letters in alphabets for _ in range(500)]
    keys += [draw.randbytes(16).hex() for _ in range(500)]
    keys += [str(uuid.UUID(bytes=draw.randbytes(16))) for _ in range(500)]
    masks = [json.loads(masked(json.dumps({"service": key})))["service"] for key in keys]
    assert len(set(masks)) == len(keys)
    assert sum(mask.startswith("masked-") for mask in masks) >= 0.995 * len(keys)


@pytest.mark.parametrize("form", ["key=K#", "token=t#", "https://host/v1?model=m#", "sk-forest#"])
def test_what_may_be_a_setting_never_shares_its_mask(form):
    masks = {masked(form.replace("#", str(number))) for number in range(1000)}
    assert len(masks) == 1000
    assert all("masked-" in mask for mask in masks)


def test_many_guesses_at_a_short_password_share_its_mask():
    guesses = [masked(f"{pin:04}", "password") for pin in range(10_000)]
    assert min(map(guesses.count, set(guesses))) > 15
