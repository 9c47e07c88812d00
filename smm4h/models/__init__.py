"""The model families: Transformers encoders, the attentive CNN-BiGRU and a linear model."""
