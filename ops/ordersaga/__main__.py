from ordersaga.cli import main

main(prog_name="ordersaga")
