"""schemathesis against the real server."""

import schemathesis
from hypothesis import Phase, given, settings
from hypothesis.strategies import booleans
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from oxcart import Memory
from support.chat import chat_server, said
from support.web import serving_folder

EXAMPLES = 12


def test_no_request_gets_a_server_error(folder, monkeypatch):
    with (
        chat_server(said("Aye."), owner="vllm") as (url, _),
        serving_folder(folder, model=None, base_url=url) as served,
    ):
        run_id = served.ask("Hello", conversation="known")["run_id"]
        known = {"run_id": run_id, "name": "calculator", "memory_id": Memory().add("A fact.").id}
        schema = schemathesis.openapi.from_dict(served.http.get("/openapi.json").json())
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        answered = set()
        for operation in (each.ok() for each in schema.get_all_operations()):

            @settings(max_examples=EXAMPLES, phases=[Phase.generate])
            @given(case=operation.as_strategy(), is_known=booleans())
            def send(case, is_known):
                if is_known and case.path_parameters and case.method != "DELETE":
                    case.path_parameters = {
                        key: known.get(key, value) for key, value in case.path_parameters.items()
                    }
                checks = [not_a_server_error, content_type_conformance, response_schema_conformance]
                headers = {"Authorization": f"Bearer {served.token}"}
                answered.add(
                    case.call_and_validate(base_url=served.url, headers=headers, checks=checks).status_code
                )

            send()
    assert answered >= {200, 201, 202, 400, 404}
    assert 401 not in answered
