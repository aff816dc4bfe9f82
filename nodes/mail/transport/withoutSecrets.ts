export function withoutSecrets(text: string, secrets: string[] = []): string {
	return secrets.reduce((rest, secret) => (secret ? rest.replaceAll(secret, '***') : rest), text);
}
