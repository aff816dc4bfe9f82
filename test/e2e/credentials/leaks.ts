import type { N8n } from '../../support/n8n';

/** How a secret's start reads as it is, and at each of the three offsets inside base64. */
function spellings(secret: string) {
	const start = secret.slice(0, 36);
	const inBase64 = [0, 1, 2].map((offset) => btoa(start.slice(offset)).slice(0, -4));
	return [start, ...inBase64];
}

/** Those of the secrets that show in n8n's log, in a stored execution, or in the other texts. */
export async function leakedSecrets(n8n: N8n, secrets: string[], otherTexts: string[] = []) {
	const { results } = await n8n.rest.get('executions?limit=100');
	const stored = await Promise.all(
		results.map(({ id }: { id: string }) => n8n.rest.get(`executions/${id}`)),
	);
	if (stored.length === 0) throw new Error('There is no execution to search');
	const text = [n8n.log, JSON.stringify(stored), ...otherTexts].join('\n');
	return secrets.filter((secret) => spellings(secret).some((spelling) => text.includes(spelling)));
}
