"""The stack: its DynamoDB, S3, SQS and Step Functions adapters, what each function does, and its client."""
