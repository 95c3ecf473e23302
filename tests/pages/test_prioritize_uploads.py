import pytest

from core.prioritize.inputs import source_at
from core.storage.uploads import store_upload
from pages.widgets.prioritize import loading


@pytest.mark.parametrize("shared", [False, True])
def test_an_uploaded_table_names_audio_only_on_the_users_own_machine(monkeypatch, tmp_path, shared):
    monkeypatch.setattr(loading, "is_shared", lambda: shared)
    monkeypatch.setattr(loading, "current_owner", lambda: "someone")
    table = f"id,audio,ref,hyp\n1,{tmp_path}/a.wav,go,go\n2,takes/b.wav,no,no\n"
    upload = store_upload("someone", "results", "results.csv", table.encode())
    audio = loading.results_of(source_at(upload), None).rows["audio"].tolist()
    assert audio == ["" if shared else f"{tmp_path}/a.wav", ""]
