"""Which dialect and frame go with which model."""

from dataclasses import dataclass
from typing import Literal

from oxcart.core.errors import InputError
from oxcart.models.dialects import templates
from oxcart.models.dialects.base import Dialect
from oxcart.models.dialects.guided import GuidedDialect
from oxcart.models.dialects.tagged import Glm46, Hermes, Qwen35, SmolLM2, SmolLM3
from oxcart.models.dialects.templates import ChatTemplate
from oxcart.models.dialects.textual import PromptJson, React, StructuredChat
from oxcart.models.dialects.untagged import ChatGlm3, Glm4, Llama3, Mistral


@dataclass(frozen=True)
class Family:
    dialect: Dialect
    template: ChatTemplate
    signs: tuple[str, ...]
    """A model is of this family if the source of its chat template holds all of these."""
    guided: Literal["always", "for built-in tools", "never"] = "never"
    varies: bool = False
    """Its releases differ in their frames, so a server that has the model's own template does better."""


SMOLLM2 = Family(SmolLM2(), templates.CHATML, ("<|im_start|>", "named SmolLM, trained"), guided="always")
SMOLLM3 = Family(SmolLM3(), templates.SMOLLM3, ("<|im_start|>", "Reasoning Mode:"), guided="always")
QWEN35 = Family(
    Qwen35(), templates.QWEN3, ("<|im_start|>", "<function=", "<think>"), guided="for built-in tools"
)
_FAMILIES = (
    QWEN35,
    SMOLLM3,
    Family(Qwen35(), templates.CHATML, ("<|im_start|>", "<function=")),
    Family(Hermes(), templates.CHATML, ("<|im_start|>", "<tool_call>"), varies=True),
    Family(Hermes(), templates.QWEN3, ("<|im_start|>", "<tool_call>", "<tool_response>", "enable_thinking")),
    SMOLLM2,
    Family(Llama3(), templates.LLAMA3, ("<|start_header_id|>", "ipython")),
    Family(Mistral(), templates.MISTRAL, ("[TOOL_CALLS]",), varies=True),
    Family(Glm46(), templates.GLM46, ("[gMASK]<sop>", "<arg_key>")),
    Family(Glm4(), templates.GLM4, ("[gMASK]<sop>",)),
    Family(ChatGlm3(), templates.CHATGLM3, ("[gMASK]sop",)),
)
DIALECTS = {
    dialect.name: dialect
    for dialect in (
        *(family.dialect for family in _FAMILIES),
        React(),
        StructuredChat(),
        PromptJson(),
        GuidedDialect(),
    )
}


def dialect_named(name: str) -> Dialect:
    if name not in DIALECTS:
        raise InputError(f"Unknown dialect {name!r}. Choose among {', '.join(DIALECTS)}.")
    return DIALECTS[name]


def family_speaking(dialect: Dialect) -> Family | None:
    return next((family for family in _FAMILIES if family.dialect.name == dialect.name), None)


def recognise(identity: str, template_source: str) -> Family | None:
    """`identity` is whatever names the model: its file, its architecture, its tokenizer."""
    identity = identity.lower()
    if "qwen35" in identity or "qwen3_5" in identity:
        return QWEN35
    if "smollm2" in identity:
        return SMOLLM2
    if "smollm3" in identity:
        return SMOLLM3
    fitting = [family for family in _FAMILIES if all(sign in template_source for sign in family.signs)]
    return next((family for family in fitting if not family.varies), next(iter(fitting), None))
