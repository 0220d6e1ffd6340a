"""GRPO on a model with random weights and a vocabulary of the marks that the scripted judge reads."""

import re

import pytest
import torch
from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, TrainerCallback, set_seed
from trl import GRPOConfig, GRPOTrainer

from rubric_engine.errors import AuthenticationFailed
from rubric_engine.rewards import RubricReward
from tests.support.drivers import simple
from tests.support.marked import RUBRIC, marked_engine
from tools.scripted_model import failure

WORDS = ["<pad>", "<eos>", "<unk>", "why", "how", "met:a", "met:ab", "met:abcd", "http:400"]
GROUP = 8


def make_trainer(reward, rows, folder, steps):
    set_seed(0)
    words = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", eos_token="<eos>", unk_token="<unk>")
    tokenizer.chat_template = "{% for message in messages %}{{ message.content }} {% endfor %}"
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    policy = LlamaForCausalLM(LlamaConfig(vocab_size=len(WORDS), pad_token_id=0, eos_token_id=1, **sizes))
    config = GRPOConfig(
        output_dir=str(folder),
        max_steps=steps,
        per_device_train_batch_size=2 * GROUP,
        num_generations=GROUP,
        max_completion_length=1,
        learning_rate=0.03,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        use_cpu=True,
        bf16=False,
        disable_tqdm=True,
    )
    return GRPOTrainer(policy, reward, config, Dataset.from_list(rows), processing_class=tokenizer)


def chance_of(word, trainer):
    with torch.no_grad():
        logits = trainer.model(torch.tensor([[WORDS.index("why")]])).logits[0, -1]
    return logits.softmax(-1)[WORDS.index(word)].item()


def logged(trainer, name):
    return [entry[name] for entry in trainer.state.log_history if name in entry]


def test_the_model_learns_what_the_rubric_rewards(model, tmp_path):
    reward = RubricReward(RUBRIC, marked_engine(model))
    trainer = make_trainer(reward, [{"prompt": "why"}, {"prompt": "how"}], tmp_path, steps=12)
    before = chance_of("met:abcd", trainer)
    trainer.train()
    after = chance_of("met:abcd", trainer)

    rewards = logged(trainer, "rewards/rubric_simple/mean")
    failure_shares = logged(trainer, "rewards/rubric_simple/judge_failures")
    print(f"Best answer's chance: {before:.2f} to {after:.2f}. Rewards: {rewards}. Failures: {reward.failures}.")
    assert before < 0.2 and after > 0.5
    assert len(rewards) == 12 and rewards[-1] > rewards[0]
    assert sum(failure_shares) * 2 * GROUP == reward.failures > 0


def test_a_judges_failure_has_no_advantage_in_a_conversation_with_columns(model, tmp_path):
    weighted = simple({"Key": "a", "Description": "Has a.", "Weight": 3}, "b", Instructions="Be fair.")
    rows = [
        {"prompt": [{"role": "user", "content": "why"}], "reference": "Because.", "rubric": simple("a", "b")},
        {"prompt": [{"role": "user", "content": "how"}], "reference": None, "rubric": weighted},
    ]
    seen, advantages = [], []

    def watch(completions, **_):
        seen.extend(each[0]["content"] for each in completions)
        return [0.0] * len(completions)

    class KeepAdvantages(TrainerCallback):
        def on_step_end(self, *_, **__):
            advantages.extend(trainer._logs["advantages"])

    trainer = make_trainer([RubricReward(None, marked_engine(model)), watch], rows, tmp_path, steps=4)
    trainer.add_callback(KeepAdvantages())
    trainer.train()

    pairs = list(zip(seen, advantages, strict=True))
    of_failures = [advantage for text, advantage in pairs if text == "http:400"]
    assert of_failures and of_failures == pytest.approx([0] * len(of_failures), abs=1e-5)
    assert min(advantage for text, advantage in pairs if text == "met:abcd") > 0
    assert {"Be fair." in each.system for each in model.asked if re.search(r"user \w+>\nhow", each.subject)} == {True}
    assert {"Because." in each.subject for each in model.asked if re.search(r"user \w+>\nwhy", each.subject)} == {True}


def test_a_bad_key_stops_the_trainer_before_any_update(model, tmp_path):
    reward = RubricReward(RUBRIC, marked_engine(model), on_failure=0)
    model.script = lambda _: failure(401)
    trainer = make_trainer(reward, [{"prompt": "why"}, {"prompt": "how"}], tmp_path, steps=2)
    with pytest.raises(AuthenticationFailed):
        trainer.train()
    assert trainer.state.global_step == 0
