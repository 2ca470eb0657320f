"""The forms in which credentials turn up in results. `#` stands for the credential."""

SECRET = "hunter2"
"""Short and readable, so that only its name or its place can give it away."""
NAMES = ["api_key", "hf_token", "accessToken", "passwd", "credentials"]
FORMS = [
    *(f'{{"{name}": "#", "max_tokens": 512}}' for name in NAMES),
    "{'api_key': '#'}",
    "401 for Bearer #",
    "https://host/v1?key=#",
    "https://host/a.csv?X-Amz-Signature=#&n=1",
    "https://#@host/repo",
    "api_base=https://u:#@h",
    "host=db password=# user=me",
]
