runtime:
  default_mode: native

model:
  backend: llamacpp
  model_name_or_path: smollm3-3b

generation:
  max_new_tokens: 256
  do_sample: false

context:
  max_input_tokens: 3800

outputs:
  save_raw_output: true
  save_ai_message: true
  save_prompt_text: true

# A task chooses one with model_profile.
profiles:
  tiny:
    model_name_or_path: smollm2-135m
  server:
    backend: openai
    base_url: http://localhost:8080/v1
