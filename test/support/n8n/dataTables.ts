import type { N8nApi } from './N8nApi';

async function rowsPath({ rest }: N8nApi, name: string) {
	const tables = `projects/${(await rest.get('projects/personal')).id}/data-tables`;
	const table = (await rest.get(tables)).data.find((one: { name: string }) => one.name === name);
	return `${tables}/${table.id}/rows`;
}

/** The rows of one of n8n's data tables, as the editor shows them. */
export async function dataTableRows(n8n: N8nApi, name: string): Promise<any[]> {
	return (await n8n.rest.get(`${await rowsPath(n8n, name)}?take=250`)).data;
}

export async function addDataTableRow(n8n: N8nApi, name: string, row: object) {
	const path = (await rowsPath(n8n, name)).replace(/rows$/, 'insert');
	await n8n.rest.post(path, { data: [row], returnType: 'count' });
}

export async function deleteDataTableRow(
	n8n: N8nApi,
	name: string,
	columnName: string,
	value: string,
) {
	const filter = JSON.stringify({ type: 'and', filters: [{ columnName, condition: 'eq', value }] });
	await n8n.rest.call('DELETE', `${await rowsPath(n8n, name)}?${new URLSearchParams({ filter })}`);
}
