import type { N8nApi } from './N8nApi';

/** The first page of one of n8n's data tables, as the editor shows it. */
export async function dataTableRows({ rest }: N8nApi, name: string): Promise<any[]> {
	const tables = `projects/${(await rest.get('projects/personal')).id}/data-tables`;
	const table = (await rest.get(tables)).data.find((one: { name: string }) => one.name === name);
	return (await rest.get(`${tables}/${table.id}/rows`)).data;
}
