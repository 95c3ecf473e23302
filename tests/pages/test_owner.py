from core.storage.workspace import owner_folder
from pages.widgets.owner import owner_of, renewed


def test_a_folders_name_does_not_open_it():
    token = renewed("")
    owner_folder(name := owner_of(token)).mkdir(parents=True)
    assert token not in name and owner_of(token) == name and renewed(token) is None
    assert owner_of(renewed(name)) != name


def test_a_visitor_whose_folder_is_named_by_their_token_keeps_it_under_a_new_one():
    owner_folder(old := "0123456789abcdef" * 2).mkdir(parents=True)
    assert owner_of(old) == owner_of(renewed(old)) == old
    assert renewed(old) is None and owner_of(old) != old
