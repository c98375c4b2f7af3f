"""How a model treats queries and documents: its prompts and its routes."""

from typing import Any

from skiso._core.compose import Side

_PROMPT_NAMES = {None: (), "query": ("query",), "document": ("document", "passage", "corpus")}


def own_prompt(model: Any, side: Side | None, name: str | None) -> str:
    """The prompt that ``encode``, ``encode_query`` or ``encode_document`` would choose."""
    names = (own for own in (name, *_PROMPT_NAMES[side]) if own in model.prompts)
    return model.prompts.get(next(names, model.default_prompt_name)) or ""


def tells_sides_apart(model: Any) -> bool:
    """Whether queries and documents can differ in more than their prompts."""
    first = model[0]
    limits = "query_length", "document_length", "query_expansion"
    return (
        "task" in model.get_model_kwargs()
        or not is_stock(first)
        or any(getattr(first, name, None) for name in limits)
        or "task" in str(getattr(getattr(first, "processor", None), "chat_template", ""))
    )


def is_stock(module: Any) -> bool:
    return type(module).__module__.startswith("sentence_transformers.")


def route_of(router: Any, side: Side | None) -> str:
    """A Router's choice for text, in the order of precedence that it documents."""
    keys = (side, "text"), (side, None), (None, "text"), (None, None)
    routes = [router.route_mappings.get(key) for key in keys] + [side, "text"]
    for route in [*routes, None if side else router.default_route]:
        if route in router.sub_modules:
            return str(route)
    raise ValueError(
        f"This model's Router has no route for side={side!r}; its routes are "
        f"{list(router.sub_modules)}."
    )


def modules_for(modules: list[Any], side: Side | None) -> list[Any]:
    """The modules that run, with each Router replaced by its route."""
    from sentence_transformers.base.modules import Router

    flat = []
    for module in modules:
        if isinstance(module, Router):
            flat += modules_for(list(module.sub_modules[route_of(module, side)]), side)
        else:
            flat.append(module)
    return flat
