"""Tiny random models of many kinds, each with the tokenizer class that real ones have."""

import string

import torch
import transformers as hf
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers.pre_tokenizers import ByteLevel

LETTERS = string.ascii_letters + string.digits + string.punctuation
TEMPLATE = (
    "{% for message in messages %}<{{ message.role }}>\n{{ message.content | trim }}\n"
    "{% endfor %}<end>"
)


def numbered(pieces):
    return {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}


def byte_level(cls, *special):
    merges = [("Ġ", "t"), ("h", "e"), ("Ġt", "he"), ("Ã", "©")]
    return cls(numbered([*special, *sorted(ByteLevel.alphabet()), *map("".join, merges)]), merges)


def sentence_piece(cls, *special):
    merges = [("▁", "t"), ("h", "e"), ("▁t", "he"), ("▁", "c")]
    fallback = [f"<0x{byte:02X}>" for byte in range(256)]
    pieces = numbered([*special, *fallback, "▁", *LETTERS, *map("".join, merges)])
    return cls(pieces, merges, add_bos_token=True)


def unigram(cls, *special, **options):
    pieces = [*special, "▁", "▁the", *LETTERS]
    return cls(vocab=[(piece, -1.0) for piece in pieces], **options)


def word_piece():
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    return hf.BertTokenizer(numbered([*special, "the", *LETTERS, *(f"##{c}" for c in LETTERS)]))


USUAL = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2}
DECODER = USUAL | {"num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 8}
BART = {"encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16}
FAMILIES = {
    "BERT": (hf.BertModel, USUAL | {"num_attention_heads": 2}, word_piece),
    "GPT-2": (
        hf.GPT2Model,
        {"n_embd": 16, "n_layer": 2, "n_head": 2, "bos_token_id": 0, "eos_token_id": 0},
        lambda: byte_level(hf.GPT2Tokenizer, "<|endoftext|>"),
    ),
    "Llama": (
        hf.LlamaForCausalLM,
        DECODER,
        lambda: sentence_piece(hf.LlamaTokenizer, "<unk>", "<s>", "</s>"),
    ),
    "Gemma": (
        hf.GemmaModel,
        DECODER,
        lambda: sentence_piece(hf.GemmaTokenizer, "<pad>", "<eos>", "<bos>", "<unk>", "<mask>"),
    ),
    "T5": (
        hf.T5Model,
        {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 2, "num_heads": 2},
        lambda: unigram(hf.T5Tokenizer, "<pad>", "</s>", "<unk>", extra_ids=0),
    ),
    "BART": (
        hf.BartModel,
        BART | {"d_model": 16, "encoder_attention_heads": 2, "decoder_attention_heads": 2},
        lambda: byte_level(hf.BartTokenizer, "<s>", "<pad>", "</s>", "<unk>", "<mask>"),
    ),
    "XLNet": (
        hf.XLNetModel,
        {"d_model": 16, "n_layer": 2, "n_head": 2, "d_inner": 16},
        lambda: unigram(hf.XLNetTokenizer, "<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>"),
    ),
}

# Odd ones, each for a test of its own.
OTHERS = {
    "ConvBERT": (hf.ConvBertModel, FAMILIES["BERT"][1] | {"embedding_size": 16}, word_piece),
    "LongT5": (hf.LongT5Model, *FAMILIES["T5"][1:]),
    "Pegasus": (hf.PegasusModel, FAMILIES["BART"][1], word_piece),
}


def save_plain(family, folder, seed=0, **of_tokenizer):
    """As transformers saves it, with nothing of sentence-transformers."""
    cls, sizes, make_tokenizer = (FAMILIES | OTHERS)[family]
    tokenizer = make_tokenizer()
    for name, value in of_tokenizer.items():
        setattr(tokenizer, name, value)
        tokenizer.init_kwargs[name] = value
    torch.manual_seed(seed)
    model = cls(cls.config_class(vocab_size=len(tokenizer), **sizes))
    for name, weight in model.named_parameters():  # Large enough for context to matter.
        if weight.ndim > 1 or "bias" in name:
            torch.nn.init.normal_(weight, std=0.3)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_family(family, folder, tokenizer=(), transformer=(), **options):
    """A model as sentence-transformers saves it. A Router has a GPT-2 for documents."""

    def tower(name, pooling):
        plain = save_plain(name, folder / "plain" / name, **dict(tokenizer))
        return [modules.Transformer(plain, **dict(transformer)), modules.Pooling(16, pooling)]

    if family == "static":
        torch.manual_seed(0)
        parts = [modules.StaticEmbedding(word_piece(), embedding_dim=16)]
    elif family == "Router":
        parts = [modules.Router.for_query_document(tower("BERT", "cls"), tower("GPT-2", "mean"))]
    else:
        parts = tower(family, "lasttoken" if family in ("Llama", "Gemma") else "mean")
    model = SentenceTransformer(modules=[*parts, modules.Dense(16, 12)], **options)
    model.save(str(folder / "model"), create_model_card=False)
    return str(folder / "model")


def reference(folder, **options):
    """The library's own model, given the pad token that it cannot do without."""
    model = SentenceTransformer(folder, **options)
    for module in model.modules():
        if isinstance(module, modules.Transformer) and module.tokenizer.pad_token is None:
            module.tokenizer.pad_token = module.tokenizer.eos_token
    return model
