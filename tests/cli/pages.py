from html.parser import HTMLParser


def texts_of(page):
    """The page's pieces of text, after checking that it loads nothing and runs nothing."""
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed(page.read_text())
    assert not {"img", "script", "link"} & {name for name, _ in tags}
    assert all(value[0] == "#" for _, pairs in tags for key, value in pairs if key in ("href", "src"))
    return texts
